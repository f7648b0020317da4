package server

import (
	"bytes"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"
	"github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/picture"
)

func (s *Server) imageTools() []tool {
	return []tool{
		newTool(spec{
			name: "box_view_image", title: "View an image", effect: reads, invoking: "Loading the image…", invoked: "Loaded the image",
			description: "Look at a PNG, JPEG, GIF or WebP file in a box, such as a screenshot or a plot. A large one is scaled down.",
		}, s.viewImage),
	}
}

type viewImageResult struct {
	Path     string `json:"path"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	MIMEType string `json:"mime_type"`
	noted

	data []byte
}

func (r *viewImageResult) summary() string {
	return fmt.Sprintf("%s, %d×%d, %s", r.Path, r.Width, r.Height, r.MIMEType)
}

func (r *viewImageResult) image() *mcp.ImageContent {
	return &mcp.ImageContent{Data: r.data, MIMEType: r.MIMEType}
}

func (s *Server) viewImage(ctx context.Context, args onFile) (*viewImageResult, error) {
	path, err := files.ParsePath(args.Path)
	if err != nil {
		return nil, err
	}
	size, err := files.Size(ctx, s.shell(args.BoxID), path)
	if err != nil {
		return nil, err
	}
	if size > picture.MaxFileBytes {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d MiB. Scale it down with box_execute_command", path.Quoted(), size, picture.MaxFileBytes>>20)
	}
	// One image at a time bounds the memory that decoding takes.
	release, err := s.locks.acquire(ctx, "image")
	if err != nil {
		return nil, err
	}
	defer release()

	file, err := s.api.Artifact(ctx, args.BoxID, string(path))
	if err != nil {
		return nil, err
	}
	shown, err := picture.Fit(file)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be shown: %w", path.Quoted(), err)
	}
	if !bytes.Equal(s.redactor.Bytes(shown.Data), shown.Data) {
		return nil, fmt.Errorf("%s has a secret in its metadata. Strip that with box_execute_command, then call again", path.Quoted())
	}
	r := &viewImageResult{Path: string(path), Width: shown.Width, Height: shown.Height, MIMEType: shown.MIMEType, data: shown.Data}
	if shown.Width != shown.OriginalWidth || shown.Height != shown.OriginalHeight {
		r.addNote("Scaled down from %d×%d.", shown.OriginalWidth, shown.OriginalHeight)
	}
	return r, nil
}
