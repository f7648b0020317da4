package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/failure"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/keylock"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/picture"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/toolkit"
)

type imageTools struct {
	*Deps
	locks keylock.Locks
}

func (t *imageTools) list() []toolkit.Tool {
	return []toolkit.Tool{
		toolkit.New(toolkit.Spec{
			Name: "box_view_image", Title: "View an image", Access: toolkit.ReadOnly, Invoking: "Loading the image…", Invoked: "Loaded the image",
			Description: "Look at a PNG, JPEG, GIF or WebP file in a box, such as a screenshot or a plot. A large one is scaled down.",
		}, t.viewImage),
	}
}

type viewImageResult struct {
	Path     string `json:"path"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	MIMEType string `json:"mime_type"`
	toolkit.WithNote

	data []byte
}

func (r *viewImageResult) Summary() string {
	return fmt.Sprintf("%s, %d×%d, %s", r.Path, r.Width, r.Height, r.MIMEType)
}

func (r *viewImageResult) Images() []toolkit.Image {
	return []toolkit.Image{{Data: r.data, MIMEType: r.MIMEType}}
}

func (t *imageTools) viewImage(ctx context.Context, args fileArg) (*viewImageResult, error) {
	path, err := t.parsePath(args.Path)
	if err != nil {
		return nil, err
	}
	size, err := files.Size(ctx, t.Fleet.Shell(args.BoxID), path)
	if err != nil {
		return nil, err
	}
	if size > picture.MaxFileBytes {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d MiB. Scale it down with box_execute_command", path.Quoted(), size, picture.MaxFileBytes>>20)
	}
	// One image at a time bounds the memory that decoding takes.
	release, err := t.locks.Acquire(ctx, "image")
	if err != nil {
		return nil, err
	}
	defer release()

	file, err := t.Fleet.API.Artifact(ctx, args.BoxID, string(path))
	if err != nil {
		return nil, err
	}
	shown, err := picture.Downscale(file)
	if err != nil {
		return nil, failure.Refuse("%s cannot be shown: %w", path.Quoted(), err).WithNext("%s", adviseOnPicture(err))
	}
	if !bytes.Equal(t.Redactor.Bytes(shown.Data), shown.Data) {
		return nil, fmt.Errorf("%s has a secret in its metadata. Strip that with box_execute_command, then call again", path.Quoted())
	}
	r := &viewImageResult{Path: string(path), Width: shown.Width, Height: shown.Height, MIMEType: shown.MIMEType, data: shown.Data}
	if shown.Width != shown.OriginalWidth || shown.Height != shown.OriginalHeight {
		r.AddNote("Scaled down from %d×%d.", shown.OriginalWidth, shown.OriginalHeight)
	}
	return r, nil
}

func adviseOnPicture(err error) string {
	switch {
	case errors.Is(err, picture.ErrFormat):
		return "Convert it with box_execute_command, or read it with box_read_file."
	case errors.Is(err, picture.ErrDimensions):
		return "Crop or scale it with box_execute_command."
	}
	return "It may be damaged, half written or animated; convert it to PNG with box_execute_command."
}
