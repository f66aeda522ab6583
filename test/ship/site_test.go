//go:build e2e

package ship

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/test/rig"
)

// site lets text that was written for servers of its own run on the shared ones.
type site struct {
	*rig.Rig
	shop *rig.Database
	// daemon has free ports, a folder and the program, and is not running.
	daemon *rig.Daemon
}

func newSite(t *testing.T) *site {
	t.Helper()
	r := rig.New(t, rig.Options{})
	s := &site{Rig: r, shop: r.Database("shop")}
	t.Cleanup(func() { must(t, r.MySQL().Exec(context.Background(), "DROP USER IF EXISTS "+s.user())) })
	s.daemon = r.Daemon()
	must(t, os.Remove(s.daemon.ConfigPath))
	return s
}

// user is the MySQL user that the text itself creates.
func (s *site) user() string { return s.Name + "_user" }

// localize replaces addresses, and names that are global to a server.
func (s *site) localize(text string) string {
	return strings.NewReplacer(
		"127.0.0.1:3306", s.MySQL().Addr,
		"127.0.0.1:9092", s.Kafka().Brokers[0],
		"http://127.0.0.1:9200", string(s.Search()),
		"shop", s.shop.Name,
		"USER rowcast", "USER "+s.user(),
		"TO rowcast", "TO "+s.user(),
		"rowcast@", s.user()+"@",
		"user: rowcast", "user: "+s.user(),
		"name: demo", "name: "+s.Name+"-demo",
		"bucket: lake", "bucket: "+s.Name,
	).Replace(text)
}

// configure writes the daemon's config, with a cluster and a registry of its own.
func (s *site) configure(text string) {
	config := rig.Map{}
	s.Must(yaml.Unmarshal([]byte(text), &config))
	config.Set("cluster", s.Name)
	config.Set("registry.topic", "_"+s.Name+".schemas")
	isolated, err := yaml.Marshal(config)
	s.Must(err)
	s.Must(os.WriteFile(s.daemon.ConfigPath, isolated, 0o600))
}

func address(url string) string { return strings.TrimPrefix(url, "http://") }

// run runs a program that must succeed, and returns all that it printed.
func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}
