package tools

import "github.com/chatgptboxmcp/chatgpt-box-mcp/server/internal/files"

// parsePath checks the path of a file or folder that is only read. An empty one is the home directory.
func (d *Deps) parsePath(text string) (files.Path, error) { return d.Paths.Parse(".", text) }

// parseFilePath checks the path of a file that will be written.
func (d *Deps) parseFilePath(text string) (files.Path, error) { return d.Paths.ParseFile(".", text) }
