//go:build e2e

package index

import (
	"net/http"
	"testing"

	"github.com/rowcast/rowcast/internal/api"
	"github.com/rowcast/rowcast/test/rig"
)

func TestANameNeverLeadsToAnIndexThatWasLeftBehind(t *testing.T) {
	s := newShop(t, orders+insertOrders(1, 2))
	s.start()
	s.equal()
	first, name := s.behind(s.alias("orders")), s.Name+"-orders"
	s.call(http.MethodPut, "/"+first+"/_alias/"+name, "", nil)
	s.sink().Set("elasticsearch.tables", rig.Map{s.db.Qualified("orders"): rig.Map{"index": name}})
	s.d.Reload()
	s.await(api.StateBlocked, "index "+first, "alias "+name)

	s.call(http.MethodDelete, "/"+first+"/_alias/"+name, "", nil)
	s.d.OK("resume", s.worker())
	s.db.Exec("DELETE FROM orders WHERE id = 1")
	s.d.Wait(s.p)
	s.requireIDs(name, everything, "2")
}
