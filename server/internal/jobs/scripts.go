package jobs

import _ "embed"

var (
	//go:embed record.sh
	recordScript string
	//go:embed format1.sh
	format1Script string
	//go:embed logs.sh
	logsScript string
	//go:embed report.sh
	reportScript string
	//go:embed until.sh
	untilScript string
	//go:embed claim.sh
	claimScript string
	//go:embed kill.sh
	killScript string
	//go:embed relay.sh
	relayScript string
	//go:embed repair.sh
	repairScript string
	//go:embed shell.sh
	shellScript string
	//go:embed supervise.sh
	superviseScript string
	//go:embed terminal.py
	terminalScript string

	//go:embed headstart.sh
	headStartScript string
	//go:embed launch.sh
	launchScript string
	//go:embed status.sh
	statusScript string
	//go:embed cancel.sh
	cancelScript string
	//go:embed list.sh
	listScript string
	//go:embed input.sh
	inputScript string
	//go:embed plain.sh
	plainScript string
)

// parts returns the source of a program that reports on a job. Bash parses all that it is sent, so only what the view
// needs is added.
func (v View) parts(own ...string) []string {
	parts := []string{format1Script, recordScript, logsScript, reportScript}
	if v.Until != "" {
		parts = append(parts, untilScript)
	}
	return append(parts, own...)
}

// scramble flips the top bit of each byte in place, which is how commands and logs are stored, and how they are read.
func scramble(data []byte) []byte {
	for i := range data {
		data[i] ^= 0x80
	}
	return data
}
