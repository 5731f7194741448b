//go:build staging

package apiserver

// The go.mod of k8s.io/kubernetes requires its staging modules at v0.0.0, which does not
// exist. Requiring each at a real version outranks that, and these imports keep go mod tidy
// from dropping those that nothing compiles. Without them, it fails in a module that imports
// this one. The build tag is never set.
import (
	_ "k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/cloud-provider/api"
	_ "k8s.io/cluster-bootstrap/token/api"
	_ "k8s.io/code-generator/pkg/util"
	_ "k8s.io/cri-api/pkg/errors"
	_ "k8s.io/cri-streaming/pkg/streaming/remotecommand"
	_ "k8s.io/csi-translation-lib"
	_ "k8s.io/externaljwt/apis/v1"
	_ "k8s.io/kms/pkg/util"
	_ "k8s.io/kube-controller-manager/config/v1alpha1"
	_ "k8s.io/kube-proxy/config/v1alpha1"
	_ "k8s.io/kube-scheduler/config/v1"
	_ "k8s.io/kubectl/pkg/util/slice"
	_ "k8s.io/metrics/pkg/apis/metrics"
	_ "k8s.io/mount-utils"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
