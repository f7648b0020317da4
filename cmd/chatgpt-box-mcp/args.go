package main

import (
	"errors"
	"flag"
	"io"
	"slices"
)

type usageError struct{ error }

// invocation is the command line.
type invocation struct {
	command     string
	envFile     string
	live, yes   bool
	reconfigure bool
}

// parseArgs takes flags on either side of the command. Its errors quote no value, which could be a key.
func parseArgs(args []string) (invocation, error) {
	inv := invocation{command: "serve"}
	flags := flag.NewFlagSet("chatgpt-box-mcp", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&inv.envFile, "env-file", "", "")
	flags.BoolVar(&inv.live, "live", false, "")
	flags.BoolVar(&inv.yes, "yes", false, "")
	flags.BoolVar(&inv.reconfigure, "reconfigure", false, "")
	showVersion := flags.Bool("version", false, "")

	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		inv.command = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	switch {
	case errors.Is(err, flag.ErrHelp):
		return invocation{command: "help"}, nil
	case err != nil:
	case *showVersion:
		return invocation{command: "version"}, nil
	case flags.NArg() > 0:
		err = errors.New("too many arguments; quote a path that has spaces")
	case !slices.Contains([]string{"connect", "serve", "doctor", "healthcheck", "version", "help"}, inv.command):
		err = errors.New("unknown command; use connect, serve, doctor, healthcheck or version")
	case inv.live && inv.command != "doctor":
		err = errors.New("--live belongs to doctor")
	case inv.yes && !inv.live:
		err = errors.New("--yes belongs to doctor --live")
	case inv.reconfigure && inv.command != "connect":
		err = errors.New("--reconfigure belongs to connect")
	default:
		return inv, nil
	}
	return inv, usageError{err}
}
