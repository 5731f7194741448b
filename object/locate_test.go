package object

import (
	"fmt"
	"testing"
)

func example(t *testing.T) any {
	t.Helper()
	value, err := DecodeYAML([]byte(`
data: {app.conf: a, app: {conf: b, other: c}}
spec:
  containers:
  - {name: web, image: nginx, ports: [{containerPort: 80}]}
  - {name: side.car, image: envoy}
`))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestLocate(t *testing.T) {
	for field, want := range map[string]string{
		"spec.containers[1].image":                       "spec.containers[1].image 4",
		".spec.containers.web.image":                     "spec.containers[0].image 4",
		"spec.containers.side.car.image":                 "spec.containers[1].image 4",
		"spec.containers[name=web].image":                "spec.containers[0].image 4",
		"spec.containers[0].ports[containerPort=80].foo": "spec.containers[0].ports[0].foo 5",
		`data["app.conf"]`:                               `data["app.conf"] 2`,
		"data[app.conf]":                                 `data["app.conf"] 2`,
		"data.app.conf":                                  `data["app.conf"] 2`,
		"data.app.other":                                 "data.app.other 3",
		"spec.missing.below[2]":                          "spec.missing.below[2] 1",
		"spec[":                                          `spec[""] 1`,
		"":                                               " 0",
	} {
		at, found := Locate(example(t), field)
		if got := fmt.Sprint(at.String(), " ", found); got != want {
			t.Errorf("%q: got %s, want %s", field, got, want)
		}
	}
}

func TestMatch(t *testing.T) {
	for pattern, want := range map[string]string{
		"spec.containers.image":    "[spec.containers[0].image spec.containers[1].image]",
		"spec.containers[*].ports": "[spec.containers[0].ports]",
		"spec.containers[1].image": "[spec.containers[1].image]",
		"data.app.conf":            `[data["app.conf"] data.app.conf]`,
		"*.app.other":              "[data.app.other]",
		"spec.volumes":             "[]",
	} {
		if got := fmt.Sprint(Match(example(t), pattern)); got != want {
			t.Errorf("%q: got %s, want %s", pattern, got, want)
		}
	}
}
