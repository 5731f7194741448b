package check

import (
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// imageFields returns the fields in which a custom resource names an image, as patterns for [object.Match].
func imageFields(kind groupKind) []string {
	const prometheus, cnpg = "monitoring.coreos.com", "postgresql.cnpg.io"
	switch kind {
	case groupKind{prometheus, "Prometheus"}, groupKind{prometheus, "PrometheusAgent"},
		groupKind{prometheus, "Alertmanager"}, groupKind{prometheus, "ThanosRuler"}:
		return []string{"spec.image", "spec.thanos.image", "spec.containers.*.image", "spec.initContainers.*.image"}
	case groupKind{"dragonflydb.io", "Dragonfly"}, groupKind{"k8s.mariadb.com", "MariaDB"},
		groupKind{"rabbitmq.com", "RabbitmqCluster"}, groupKind{"k8s.keycloak.org", "Keycloak"},
		groupKind{"elasticsearch.k8s.elastic.co", "Elasticsearch"}, groupKind{"kibana.k8s.elastic.co", "Kibana"},
		groupKind{"opentelemetry.io", "OpenTelemetryCollector"}:
		return []string{"spec.image"}
	case groupKind{cnpg, "Cluster"}:
		return []string{"spec.imageName"}
	case groupKind{cnpg, "ImageCatalog"}, groupKind{cnpg, "ClusterImageCatalog"}:
		return []string{"spec.images.*.image"}
	case groupKind{"ceph.rook.io", "CephCluster"}:
		return []string{"spec.cephVersion.image"}
	case groupKind{"argoproj.io", "Rollout"}, groupKind{"serving.knative.dev", "Service"}:
		return []string{"spec.template.spec.containers.*.image", "spec.template.spec.initContainers.*.image"}
	case groupKind{"keda.sh", "ScaledJob"}:
		return []string{"spec.jobTargetRef.template.spec.containers.*.image"}
	}
	return nil
}

// imagesOf returns the images that are pulled for an object. It asks for the fields only of a kind that has any.
func imagesOf(o *object.Object, fields func() map[string]any) []mention {
	kind := kindOf(o.ID())
	if at, hasPod := podIn(kind); hasPod {
		return podImages(fields(), at.Child("spec"))
	}
	patterns := imageFields(kind)
	if patterns == nil {
		return nil
	}
	// An operator may add the tag itself, from a field such as version.
	return slices.DeleteFunc(mentions(fields(), nil, patterns...), func(image mention) bool {
		return !strings.Contains(path.Base(image.Text), ":")
	})
}

func podImages(fields map[string]any, specAt object.Path) (images []mention) {
	spec := object.Map(fields, specAt...)
	for _, list := range []string{"initContainers", "containers"} {
		for i, container := range object.List(spec, list) {
			// Istio's injector replaces the image auto.
			if object.String(container, "imagePullPolicy") != "Never" && object.String(container, "image") != "auto" {
				images = append(images, mentions(fields, specAt.Child(list).Index(i), "image")...)
			}
		}
	}
	mounted := mountedVolumes(spec)
	for i, volume := range object.List(spec, "volumes") {
		isMounted := slices.Contains(mounted, object.String(volume, "name"))
		if isMounted && object.String(volume, "image", "pullPolicy") != "Never" {
			images = append(images, mentions(fields, specAt.Child("volumes").Index(i), "image.reference")...)
		}
	}
	return images
}
