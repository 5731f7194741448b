package apiserver

import (
	"encoding/base64"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/preflux/preflux/object"
)

func storageRules() rules {
	return rules{
		"core/v1.ConfigMap": checkConfigMap,
		"core/v1.Secret":    checkSecret,
		"core/v1.PersistentVolumeClaim": func(n *node) {
			if n.parent == nil || n.minor >= 33 {
				n.require("spec")
			}
		},
		"core/v1.PersistentVolumeClaimSpec": func(n *node) {
			// Before 1.33, a StatefulSet's templates were left to its controller.
			if n.minor < 33 && slices.Contains(n.path(), "volumeClaimTemplates") {
				return
			}
			checkAccessModes(n.get("accessModes"))
			n.get("resources", "requests", "storage").positive()
			n.get("storageClassName").is(dnsSubdomain)
			if source := n.get("dataSourceRef"); source.set() {
				source.require("kind", "name")
				if kind := source.get("kind"); kind.set() && !kind.unknown() && kind.value != "PersistentVolumeClaim" {
					source.require("apiGroup")
				}
			}
		},
		"core/v1.PersistentVolume": requires("spec"),
		"core/v1.PersistentVolumeSpec": func(n *node) {
			checkAccessModes(n.get("accessModes"))
			n.get("capacity", "storage").positive()
			for amount := range n.get("capacity").children() {
				if amount.step != "storage" {
					amount.refuse("is not a capacity: only storage is")
				}
			}
			n.get("storageClassName").is(dnsSubdomain)
			if n.atMostOne(fieldsOf[corev1.PersistentVolumeSource]()...) == 0 {
				n.refuse("must set a type of volume, such as csi, nfs or local")
			}
			if n.get("local").set() {
				n.require("nodeAffinity")
			}
		},
		"core/v1.VolumeNodeAffinity":        requires("required"),
		"core/v1.LocalVolumeSource":         func(n *node) { n.get("path").required().is(noBacksteps) },
		"core/v1.CSIPersistentVolumeSource": requires("driver", "volumeHandle"),
		"storage/v1.StorageClass": func(n *node) {
			n.get("provisioner").required().is(annotationKey)
			if policy := n.get("reclaimPolicy"); policy.value == "Recycle" {
				policy.among("Delete", "Retain")
			}
		},
	}
}

func checkAccessModes(n *node) {
	modes := object.List(n.required().value)
	if slices.Contains(modes, any("ReadWriteOncePod")) && !n.holdsUnknown() &&
		slices.ContainsFunc(modes, func(mode any) bool { return mode != "ReadWriteOncePod" }) {
		n.refuse("must not have other modes beside ReadWriteOncePod")
	}
}

// positive refuses a quantity that is absent or not above zero.
func (n *node) positive() {
	if quantity, known := n.required().quantity(); known && quantity.Sign() <= 0 {
		n.reject("must be greater than zero")
	}
}

// A datum is an entry of a ConfigMap or Secret, decoded.
type datum struct {
	*node
	content string
}

// readData checks the keys and size of the plain and the base64 entries of an
// object, and returns them. Plain ones win.
func readData(n *node, plain, encoded string) map[string]datum {
	data, size := map[string]datum{}, 0
	for entry := range n.get(encoded).children() {
		content, err := base64.StdEncoding.DecodeString(entry.text())
		data[entry.step] = (datum{entry, string(content)})
		if err != nil {
			data[entry.step] = datum{entry, entry.text()} // a placeholder
		}
		entry.keyIs(dataKey)
	}
	for entry := range n.get(plain).children() {
		data[entry.step] = datum{entry, entry.text()}
		entry.keyIs(dataKey)
	}
	for _, entry := range data {
		size += len(entry.content)
	}
	if size > corev1.MaxSecretSize {
		n.get("data").insist("holds %d bytes, but may hold at most %d", size,
			corev1.MaxSecretSize).Hint = "split it into several objects"
	}
	return data
}

func checkConfigMap(n *node) {
	readData(n, "data", "binaryData")
	for entry := range n.get("binaryData").children() {
		if _, both := object.Get(n.value, "data", entry.step); both {
			entry.refuse("is also a key of data")
		}
	}
}

func checkSecret(n *node) {
	data := readData(n, "stringData", "data")
	complete := !n.get("data").unknown() && !n.get("stringData").unknown()
	for key := range data {
		complete = complete && !n.placeholders.In(key)
	}
	kind := n.get("type")
	// need refuses a Secret that has none of the keys.
	need := func(keys ...string) {
		if complete && !slices.ContainsFunc(keys, func(key string) bool { return data[key].node != nil }) {
			kind.reject("that needs the key %s", listed(keys, "or"))
		}
	}
	needJSON := func(key string) {
		need(key)
		if entry, found := data[key]; found && !n.placeholders.In(entry.content) &&
			json.Unmarshal([]byte(entry.content), &map[string]any{}) != nil {
			entry.refuse("must be a JSON object")
		}
	}
	switch corev1.SecretType(kind.text()) {
	case corev1.SecretTypeTLS:
		need(corev1.TLSCertKey)
		need(corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeBasicAuth:
		need(corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey)
	case corev1.SecretTypeSSHAuth:
		need(corev1.SSHAuthPrivateKey)
		if data[corev1.SSHAuthPrivateKey].node != nil {
			data[corev1.SSHAuthPrivateKey].required()
		}
	case corev1.SecretTypeDockerConfigJson:
		needJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeDockercfg:
		needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeServiceAccountToken:
		n.get("metadata", "annotations", corev1.ServiceAccountNameKey).required()
	}
}
