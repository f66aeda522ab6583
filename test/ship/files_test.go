package ship

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/internal/config"
)

const checkout = "../.."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a file of the checkout.
func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, name))
	must(t, err)
	return string(text)
}

// find returns the group of pattern's last match in text.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if matches == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return matches[len(matches)-1][1]
}

// load parses a config as a daemon with these variables would.
func load(t *testing.T, text string, variables map[string]string) *config.Config {
	t.Helper()
	for name, value := range variables {
		t.Setenv(name, value)
	}
	cfg, err := config.Parse("rowcast.yaml", []byte(text))
	must(t, err)
	return cfg
}

// imageConfig is the path at which the image's daemon reads its config.
func imageConfig(t *testing.T) string {
	t.Helper()
	return find(t, read(t, "Dockerfile"), `(?m)^CMD \["run", "-c", "(.+)"\]$`)
}

// service is one service of docker-compose.yml.
type service struct {
	Image          string
	Environment    map[string]string
	Volumes, Ports []string
	Healthcheck    struct{ Test []string }
	DependsOn      map[string]struct{ Condition string } `yaml:"depends_on"`
}

func composeServices(t *testing.T) map[string]service {
	t.Helper()
	var file struct{ Services map[string]service }
	must(t, yaml.Unmarshal([]byte(read(t, "docker-compose.yml")), &file))
	return file.Services
}

// mounted returns the file of the checkout that the service sees at path.
func (s service) mounted(t *testing.T, path string) string {
	t.Helper()
	for _, volume := range s.Volumes {
		parts := strings.Split(volume, ":")
		if rest, ok := strings.CutPrefix(path, parts[1]); ok {
			return read(t, parts[0]+rest)
		}
	}
	t.Fatalf("none of %v holds %s", s.Volumes, path)
	return ""
}
