package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/boxclient"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/guest"
)

func (s *Server) createTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_create", title: "Create a box", effect: writes, invoking: "Creating a box…", invoked: "Created a box",
			description: "Create an Ubuntu box and wait until it runs commands. Spends a start, and bills until it stops (small: 2 vCPU, 4 GB; each size up doubles that and the price). " +
				"It gets the account's secrets, such as GitHub logins, unless no_env is true.",
		}, s.createBox),
		newTool(spec{
			name: "box_fork", title: "Fork a box", effect: writes, invoking: "Forking the box…", invoked: "Forked the box",
			description: "Create a new box from another's latest snapshot, which can lack the last minute of writes. Processes are not copied. Spends a start, and bills until it stops.",
		}, s.forkBox),
	}
}

const (
	// requestLabel marks a box with the key that started it, so that a repeat is not counted as one more box.
	requestLabel = "chatgpt-box-mcp/request"
	// sourceLabel makes the API see a fork of another box as other arguments.
	sourceLabel = "chatgpt-box-mcp/forked-from"

	unknownStart = "A box may have been started. To get it without starting a second, repeat this call with request_key %q, or look in box_list."
)

// repeatable is embedded in the arguments of calls that must not be carried out twice.
type repeatable struct {
	RequestKey string `json:"request_key" max:"200" doc:"A unique name for this request. A repeat with it returns the first result"`
}

// key makes one up if none was given, so that an error can always offer a safe way to try again.
func (r repeatable) key() string {
	return cmp.Or(r.RequestKey, "auto-"+guest.NewToken()[:20])
}

func idempotencyKey(parts ...string) string {
	return guest.Hash([]byte(strings.Join(parts, "\x00")))[:32]
}

type createArgs struct {
	Size         *string       `json:"size" default:"default" enum:"small,default,large"`
	TTL          boxclient.TTL `json:"ttl_seconds" arg:"nullable" default:"3600" min:"1" max:"2592000" doc:"Time to auto-stop; null for never"`
	NoEnv        bool          `json:"no_env" default:"false"`
	Name         string        `json:"name" max:"120"`
	FromSnapshot string        `json:"from_snapshot" max:"200" doc:"A name from box_snapshot_list; its size is then the default"`
	WaitSeconds  int           `json:"wait_seconds" default:"30" min:"0"`
	repeatable
}

func (s *Server) createBox(ctx context.Context, args createArgs) (*startResult, error) {
	r := &startResult{}
	options := boxclient.StartOptions{TTL: args.TTL, NoEnv: args.NoEnv}
	inherited := boxclient.Box{Size: "default"}
	switch {
	case args.Size != nil:
		options.Size = *args.Size
	case args.FromSnapshot == "":
		options.Size = inherited.Size
	case len(s.config.Limits.AllowedSizes) > 0:
		snapshot, err := s.api.Snapshot(ctx, args.FromSnapshot)
		if err != nil {
			return nil, aboutSnapshot(err, args.FromSnapshot)
		}
		inherited.Size = snapshot.Size
	}
	options, err := s.config.Limits.apply(options, inherited, r)
	if err != nil {
		return nil, err
	}

	requestKey := args.key()
	key := idempotencyKey(requestKey)
	record, err := s.startWithinCap(ctx, key, func() (boxclient.Box, error) {
		return s.api.Create(ctx, boxclient.CreateRequest{
			StartOptions: options, From: args.FromSnapshot, Name: args.Name,
			Labels: map[string]string{requestLabel: key}, IdempotencyKey: key,
		})
	})
	if err != nil {
		if args.FromSnapshot != "" {
			err = aboutSnapshot(err, args.FromSnapshot)
		}
		return nil, ifUncertain(err, unknownStart, requestKey)
	}
	if args.Name != "" && s.api.Dialect() == boxclient.DialectBox {
		if record, err = s.nameLegacyBox(ctx, record, args, r); err != nil {
			return nil, err
		}
	}
	return r, s.awaitUsable(ctx, record, "", seconds(args.WaitSeconds), r)
}

// nameLegacyBox names a box after the fact, since the legacy API takes no name on create.
func (s *Server) nameLegacyBox(ctx context.Context, record boxclient.Box, args createArgs, r *startResult) (boxclient.Box, error) {
	if record.Name == args.Name {
		return record, nil
	}
	defaultName := regexp.MustCompile(`^(Box|Sandbox) \d{4}-\d\d-\d\d`)
	if args.RequestKey != "" && args.FromSnapshot == "" && record.Name != "" && !defaultName.MatchString(record.Name) {
		return record, fmt.Errorf("this request_key was already used with other arguments: it made %s, named %q. Use that box, or a new key", record.ID, s.quote(record.Name))
	}
	named, err := s.api.Update(ctx, record.ID, boxclient.UpdateRequest{Name: args.Name})
	if err != nil {
		r.addNote("The box was created, but naming it failed. Call box_update to name it.")
		return record, nil //nolint:nilerr // an error here would hide a box that bills
	}
	return named, nil
}

func aboutSnapshot(err error, name string) error {
	if apiStatus(err) == http.StatusNotFound && apiCode(err) != "" {
		return reworded(err, fmt.Sprintf("there is no saved snapshot named %q", name), "Call box_snapshot_list to see them.")
	}
	return err
}

// restartArgs are what fork and resume share.
type restartArgs struct {
	onBox
	Size        string        `json:"size" enum:"small,default,large"`
	NoEnv       bool          `json:"no_env" doc:"Remove the account's secrets for good"`
	TTL         boxclient.TTL `json:"ttl_seconds" arg:"nullable" min:"1" max:"2592000" doc:"Time to auto-stop; null for never"`
	WaitSeconds int           `json:"wait_seconds" default:"30" min:"0"`
}

func (a restartArgs) options() boxclient.StartOptions {
	return boxclient.StartOptions{Size: a.Size, TTL: a.TTL, NoEnv: a.NoEnv}
}

type forkArgs struct {
	restartArgs
	repeatable
}

type forkResult struct {
	startResult
	SnapshotAgeSeconds *int `json:"snapshot_age_seconds"`
}

func (s *Server) forkBox(ctx context.Context, args forkArgs) (*forkResult, error) {
	source, err := s.api.Get(ctx, args.BoxID)
	if err != nil {
		return nil, err
	}
	r := &forkResult{}
	// A fork inherits the size, but never the TTL.
	options, err := s.config.Limits.apply(args.options(), boxclient.Box{Size: source.Size}, r)
	if err != nil {
		return nil, err
	}

	requestKey := args.key()
	key := idempotencyKey(requestKey)
	if s.api.Dialect() == boxclient.DialectBox {
		// With no labels to tell sources apart, one key could return the fork of another box.
		key = idempotencyKey(requestKey, args.BoxID)
	}
	record, err := s.startWithinCap(ctx, key, func() (boxclient.Box, error) {
		return s.api.Fork(ctx, args.BoxID, boxclient.ForkRequest{
			StartOptions: options, Labels: map[string]string{requestLabel: key, sourceLabel: args.BoxID}, IdempotencyKey: key,
		})
	})
	if err != nil && !source.SnapshotAvailable && apiStatus(err) == http.StatusConflict && !guest.Uncertain(err) {
		return nil, reworded(err, args.BoxID+" has no snapshot to copy", "The first is taken about a minute after a start, and one at each stop. Call again then.")
	}
	if err != nil {
		return nil, ifUncertain(err, unknownStart, requestKey)
	}

	// A snapshot that is newer than the fork was taken after it: this call is a repeat.
	if !source.SnapshotAt.IsZero() && (record.CreatedAt.IsZero() || !source.SnapshotAt.After(record.CreatedAt)) {
		r.SnapshotAgeSeconds = new(max(int(source.ObservedAt.Sub(source.SnapshotAt).Seconds()), 0))
	}
	if !source.State.Down() {
		age := ""
		if r.SnapshotAgeSeconds != nil {
			age = fmt.Sprintf(", taken %d s ago", *r.SnapshotAgeSeconds)
		}
		r.addNote("This is a copy of the last snapshot of %s%s. Later writes are missing.", args.BoxID, age)
	}
	return r, s.awaitUsable(ctx, record, "", seconds(args.WaitSeconds), &r.startResult)
}
