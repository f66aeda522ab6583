package ship

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

const manifestFile = "configs/deploy/kubernetes.yaml"

// object has the fields that are checked, of every kind in the manifest.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Selector    yaml.Node
		ClusterIP   string `yaml:"clusterIP"`
		Ports       []struct{ Port int }
		ServiceName string `yaml:"serviceName"`
		Template    struct {
			Metadata struct{ Labels map[string]string }
			Spec     struct {
				Containers []container
				Volumes    []volume
			}
		}
	}
}

type container struct {
	Env   []struct{ Name string }
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Liveness  probe   `yaml:"livenessProbe"`
	Readiness probe   `yaml:"readinessProbe"`
	Mounts    []mount `yaml:"volumeMounts"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type mount struct {
	Name string
	Path string `yaml:"mountPath"`
}

type volume struct {
	Name      string
	ConfigMap struct{ Name string } `yaml:"configMap"`
}

// manifest holds objects by kind and name, as in Service/rowcast.
type manifest map[string]object

func readManifest(t *testing.T) manifest {
	t.Helper()
	m := manifest{}
	for decoder := yaml.NewDecoder(strings.NewReader(read(t, manifestFile))); ; {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return m
		}
		must(t, err)
		m[o.Kind+"/"+o.Metadata.Name] = o
	}
}

func (m manifest) daemons() object { return m["StatefulSet/rowcast"] }

func (m manifest) container() container { return m.daemons().Spec.Template.Spec.Containers[0] }

// file returns what a ConfigMap puts at that path in the container.
func (m manifest) file(name string) string {
	for _, v := range m.daemons().Spec.Template.Spec.Volumes {
		if slices.Contains(m.container().Mounts, mount{v.Name, path.Dir(name)}) {
			return m["ConfigMap/"+v.ConfigMap.Name].Data[path.Base(name)]
		}
	}
	return ""
}

func TestKubernetesConfigMatchesItsPortsAndProbes(t *testing.T) {
	m := readManifest(t)
	c, variables := m.container(), map[string]string{}
	for _, variable := range c.Env {
		variables[variable.Name] = "rowcast-0"
	}
	for _, secret := range regexp.MustCompile(`--from-literal=(\w+)`).FindAllStringSubmatch(read(t, manifestFile), -1) {
		variables[secret[1]] = "secret"
	}
	cfg := load(t, m.file(imageConfig(t)), variables)

	peers, ports := m.daemons().Spec.ServiceName, map[string]int{}
	if m["Service/"+peers].Spec.ClusterIP != "None" {
		t.Errorf("%s is not a headless service", peers)
	}
	for _, p := range c.Ports {
		ports[p.Name] = p.Number
	}
	for name, got := range map[string][2]string{"api": {cfg.API.Listen, cfg.API.Advertise}, "registry": {cfg.Registry.Listen, cfg.Registry.Advertise}} {
		if want := [2]string{fmt.Sprint("0.0.0.0:", ports[name]), fmt.Sprintf("http://rowcast-0.%s:%d", peers, ports[name])}; got != want {
			t.Errorf("%s listens at and advertises %v, want %v", name, got, want)
		}
		if !slices.Contains(m["Service/rowcast"].Spec.Ports, struct{ Port int }{ports[name]}) {
			t.Errorf("the service lacks the port of %s", name)
		}
	}
	if c.Liveness.Get.Port != "api" || c.Readiness.Get.Port != "api" {
		t.Errorf("the probes %v and %v are not both on the API's port", c.Liveness, c.Readiness)
	}
}

func TestKubernetesServicesSelectTheDaemons(t *testing.T) {
	m := readManifest(t)
	labels := m.daemons().Spec.Template.Metadata.Labels
	for _, name := range []string{"rowcast", m.daemons().Spec.ServiceName} {
		var selector map[string]string
		node := m["Service/"+name].Spec.Selector
		must(t, node.Decode(&selector))
		if len(selector) == 0 || !maps.Equal(selector, labels) {
			t.Errorf("%s selects %v, and the daemons have %v", name, selector, labels)
		}
	}
}
