package api

import (
	"net/http"
	"time"
)

// Args holds the arguments of every call. Those that a Route's path names go
// there; the rest go in the query of a GET, or else in a JSON body.
type Args struct {
	Pipeline string `json:"pipeline,omitempty"`
	// Worker is a sink's name, or SourceName. Where it is optional, the default is all.
	Worker    string   `json:"worker,omitempty"`
	Table     string   `json:"table,omitempty"`
	Where     string   `json:"where,omitempty"`
	Statement string   `json:"statement,omitempty"`
	From      string   `json:"from,omitempty"`
	SchemaID  int32    `json:"schema_id,omitempty"`
	Repair    bool     `json:"repair,omitempty"`
	Brief     bool     `json:"brief,omitempty"`
	Subject   string   `json:"subject,omitempty"`
	Topic     string   `json:"topic,omitempty"`
	Last      *int     `json:"last,omitempty"`
	All       bool     `json:"all,omitempty"`
	Follow    bool     `json:"follow,omitempty"`
	Offsets   []Offset `json:"offsets,omitempty"`
	// Node comes from NodeHeader.
	Node string `json:"-"`
}

// SourceName is the name of a pipeline's source among its workers.
const SourceName = "source"

// NodeHeader asks the node with that ID to act alone, and pass nothing on.
const NodeHeader = "Rowcast-Node"

// Route describes a call of the API.
type Route struct {
	Method, Path string
	Summary      string
	// Required and Optional name the arguments that are not in the path.
	Required, Optional []string
	// Reads admits the read-only role.
	Reads bool
}

// Call is a Route that answers with a T.
type Call[T any] Route

func get[T any](path, summary string) Call[T] {
	return Call[T]{Method: http.MethodGet, Path: "/api/v1" + path, Summary: summary, Reads: true}
}

func post[T any](path, summary string) Call[T] {
	return Call[T]{Method: http.MethodPost, Path: "/api/v1" + path, Summary: summary}
}

func (c Call[T]) needs(names ...string) Call[T] { c.Required = names; return c }
func (c Call[T]) takes(names ...string) Call[T] { c.Optional = names; return c }
func (c Call[T]) reads(ok bool) Call[T]         { c.Reads = ok; return c }

const onPipeline = "/pipelines/{pipeline}"

// The calls of the API.
var (
	GetStatus   = get[Status]("/status", "Report every worker of the cluster; brief leaves the tables out").takes("pipeline", "brief")
	GetWorkers  = get[[]string](onPipeline+"/workers", "List the names of a pipeline's workers").takes("worker")
	GetSettings = get[map[string]string](onPipeline+"/settings", "List a worker's settings, without secrets").needs("worker")
	GetOffsets  = get[[]Offset](onPipeline+"/offsets", "List a sink's durable offsets").needs("worker")
	Reload      = post[Reloaded]("/reload", "Make each node apply the difference in its config file")
	Wait        = post[Done](onPipeline+"/wait", "Return when all that was committed before the call is in Kafka and in every sink").reads(true)
	Pause       = post[Done](onPipeline+"/pause", "Pause a pipeline or a worker, also across restarts").takes("worker")
	Resume      = post[Done](onPipeline+"/resume", "End a pause, and try a blocked worker again").takes("worker")
	Restart     = post[Done](onPipeline+"/restart", "Restart a pipeline or a worker").takes("worker")
	Forget      = post[Done](onPipeline+"/forget", "Delete the state of a pipeline that no node has any more")
	Refresh     = post[Done](onPipeline+"/refresh", "Read a table's rows again").needs("table").takes("where")
	Resync      = post[Done](onPipeline+"/resync", "Go on after a lost position").takes("from")
	Skip        = post[Done](onPipeline+"/skip", "Pass the row or event that blocks the source")
	Rebuild     = post[Done](onPipeline+"/rebuild", "Fill a new index or folder from the topic").needs("worker").takes("table")

	Verify          = post[[]Verified](onPipeline+"/verify", "Compare MySQL with the topics and the sinks").takes("table", "repair")
	GetVerification = get[[]Verified](onPipeline+"/verification", "List each table's last comparison since the source's node took it on")

	GetHistory = get[[]Version](onPipeline+"/schemas/history", "List a table's versions").needs("table")
	CheckAlter = post[[]Impact](onPipeline+"/schemas/check", "Say what a statement would do").needs("statement").reads(true)
	Accept     = post[Done](onPipeline+"/schemas/accept", "Let the waiting breaking change through, or a coming one").takes("statement")
	Pin        = post[Done](onPipeline+"/schemas/pin", "Write an earlier schema again").needs("table", "schema_id")
	Unpin      = post[Done](onPipeline+"/schemas/unpin", "Write the current schema again").needs("table")
	GetHive    = get[Hive](onPipeline+"/schemas/hive", "Return the Hive table over a table's files").needs("table").takes("worker")

	GetDeadLetters = get[[]WorkerLetter](onPipeline+"/dead-letters", "List dead letters").takes("worker")
	ReplayLetters  = post[Replay](onPipeline+"/dead-letters/replay", "Try a sink's dead letters again").takes("worker")

	GetSubjects        = get[[]string]("/subjects", "List the registry's subjects")
	GetSubjectVersions = get[[]SubjectVersion]("/subjects/{subject}/versions", "List a subject's versions")

	// GetRecords is the only call that shows the values of columns, so it is for admins.
	GetRecords = get[Record]("/topics/{topic}/records", "Stream a topic's last records, ten by default, as JSON lines").takes("last", "all", "follow").reads(false)

	Sync   = post[Done]("/node/sync", "Between nodes: apply the control topic up to its end").takes("pipeline")
	Settle = post[Done]("/node"+onPipeline+"/settle", "Between nodes: return when the source has caught up")
	Flush  = post[Done]("/node"+onPipeline+"/flush", "Between nodes: flush a sink up to the offsets").needs("worker").takes("offsets")
)

// Done answers a call that is in effect.
type Done struct {
	Message string `json:"message"`
	// Warnings name the nodes that did not answer.
	Warnings []string `json:"warnings,omitempty"`
}

// Reloaded answers Reload.
type Reloaded struct {
	Nodes    []NodeReload `json:"nodes"`
	Warnings []string     `json:"warnings,omitempty"`
}

// NodeReload is the difference that one node applied.
type NodeReload struct {
	Node string `json:"node"`
	// Changes also has those that the node applied unasked, since the last Reload.
	Changes []Change `json:"changes"`
}

// Change is a difference between two configs.
type Change struct {
	// Subject is a pipeline, a worker or a block of the file.
	Subject string `json:"subject"`
	// Action is "added", "removed" or "changed".
	Action string `json:"action"`
	// Keys lists the settings that changed.
	Keys []string `json:"keys,omitempty"`
}

// Verified is one table's comparison.
type Verified struct {
	Verification
	Time time.Time `json:"time"`
	// Repaired is set when the differences were sent again, and a second comparison found none.
	Repaired bool `json:"repaired,omitempty"`
}

// Differs reports whether a copy is still wrong.
func (v Verified) Differs() bool { return !v.Equal() && !v.Repaired }

// Hive holds the statements that declare a table over the files, and a view of its current rows.
type Hive struct {
	SQL string `json:"sql"`
}

// WorkerLetter is a dead letter with the worker that set it aside.
type WorkerLetter struct {
	Worker string `json:"worker"`
	DeadLetter
}

// SubjectVersion is one version of a subject in the registry.
type SubjectVersion struct {
	Version int    `json:"version"`
	ID      int    `json:"id"`
	Type    string `json:"type"`
	Schema  string `json:"schema"`
}
