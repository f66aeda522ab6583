package link

import (
	"testing"
	"time"
)

func TestPointsAreOrderedAsTheServerWroteThem(t *testing.T) {
	points := []Point{{}, {"b.000009", 4}, {"b.000009", 5 << 30}, {"b.000010", 4}, {"b.999999", 4}, {"b.1000000", 4}}
	for i, p := range points {
		for j, q := range points {
			if p.Before(q) != (i < j) {
				t.Errorf("%v before %v: %v", p, q, p.Before(q))
			}
		}
	}
}

func TestRetentionMayBeSetInDays(t *testing.T) {
	for want, settings := range map[time.Duration]map[string]string{
		48 * time.Hour: {"expire_logs_days": "2"},
		72 * time.Hour: {"expire_logs_days": "3", "binlog_expire_logs_seconds": "0"},
		time.Hour:      {"expire_logs_days": "0.041667", "binlog_expire_logs_seconds": "3600"},
	} {
		if got := (&Server{Settings: settings}).expiry(); got == nil || *got != want {
			t.Errorf("%v: got %v, want %s", settings, got, want)
		}
	}
}
