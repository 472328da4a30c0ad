package runs

import (
	"encoding/json"
	"time"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/internal/journal"
	"github.com/tenon-go/tenon/runs/internal/lift"
)

// RecordType says what a [Record] notes.
type RecordType string

// The types of record. docs/runs.md lists the fields of each.
const (
	RecordStart   RecordType = "start"   // the run's first record
	RecordResume  RecordType = "resume"  // a new owner goes on
	RecordBegin   RecordType = "begin"   // a call is about to be made
	RecordReserve RecordType = "reserve" // an attempt at a paid call is about to be made
	RecordEnd     RecordType = "end"     // a call has its outcome
	RecordSuspend RecordType = "suspend" // a call stopped without one: it was paused or cancelled
	RecordNote    RecordType = "note"    // see Attach
	RecordVoid    RecordType = "void"    // calls are to be made again
	RecordRepair  RecordType = "repair"  // damaged lines were cut here
	RecordFinish  RecordType = "finish"  // the owner stops
)

// Record is one line of a journal. Fields that do not apply to its Type are zero.
type Record struct {
	Type     RecordType `json:"type"`
	Version  int        `json:"version,omitempty"`
	Time     time.Time  `json:"time"`
	Position string     `json:"position,omitempty"`
	Kind     Kind       `json:"kind,omitempty"`
	Name     string     `json:"name,omitempty"`
	Effect   Effect     `json:"effect,omitempty"`
	Needs    []string   `json:"needs,omitempty"`
	Hash     string     `json:"hash,omitempty"`
	// Repository is that of [Options], in the first record.
	Repository string `json:"repository,omitempty"`
	// Tenant is in the first start or resume record whose context had one, and Labels are in the first record.
	Tenant string            `json:"tenant,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Key is the run's random key in its first record, and the pause's id where one suspends.
	Key    string          `json:"key,omitempty"`
	Status Status          `json:"status,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
	Error  *Failure        `json:"error,omitempty"`
	// Outcome is what the run's checks found, in a finish record.
	Outcome Outcome `json:"outcome,omitempty"`
	// Limit is the run's budget from this start or resume on, if it has one.
	Limit *Amount `json:"limit,omitempty"`
	// Shared says that this budget has a Parent.
	Shared bool `json:"shared,omitempty"`
	// Consent says that a resume had Options.RepeatSideEffects.
	Consent bool `json:"consent,omitempty"`
	// Spent settles the last reservation at this position, and Reserved is the next.
	Spent    *Spend `json:"spent,omitempty"`
	Reserved *Hold  `json:"reserved,omitempty"`
	// Summary totals a call and those inside it, or the run.
	Summary *metrics.Summary `json:"summary,omitempty"`
	// Void are the calls to forget, and Reopen the calls around them, which are entered again.
	Void   []string `json:"void,omitempty"`
	Reopen []string `json:"reopen,omitempty"`

	// line is where the record was read, from 1.
	line int
	// texts are those of an Output that is yet to be written, which has markers in their place.
	texts lift.Texts
	// packed is set while the Input of a model call, or an Output, has null for each repeat. Read those with
	// the methods input and output.
	packed *journal.Payload
}

// Spend is what one attempt at a paid call used.
type Spend struct {
	Usage metrics.Usage `json:"usage"`
	Cost  metrics.Cost  `json:"cost"`
	// RequestID is the vendor's id of the call, if it gave one.
	RequestID string `json:"request_id,omitempty"`
	// ChargedTo is the model that answered, if that is not the one that was reserved for.
	ChargedTo string `json:"charged_to,omitempty"`
}

// Hold is what was set aside for one attempt. An attempt that is never settled counts at it.
type Hold struct {
	Spend
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Conclude says that the model was told to give its last answer.
	Conclude bool `json:"conclude,omitempty"`
	// Revised says that this is no new attempt, but a new bound on the one that is under way.
	Revised bool `json:"revised,omitempty"`
	// Budgets names the budgets inside the run that the attempt is charged to.
	Budgets []string `json:"budgets,omitempty"`
}
