package toolkit

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Resource is a fixed text that a client can read, such as a widget's page.
type Resource struct {
	URI, Name, Description, MIMEType string
	Text                             string
	Meta                             mcp.Meta
}

// Register offers the resource.
func (r Resource) Register(server *mcp.Server) {
	listed := &mcp.Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIMEType: r.MIMEType, Meta: r.Meta}
	server.AddResource(listed, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.URI, MIMEType: r.MIMEType, Text: r.Text, Meta: r.Meta}}}, nil
	})
}
