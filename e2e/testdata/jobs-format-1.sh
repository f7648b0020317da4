# shellcheck shell=bash
# Two job directories in format 1: a command that failed, and a job that a stop ended.
set -eu
mkdir -p ~/.chatgpt-box-mcp/jobs/job_0000000000000000000000000000000{1,2}

cd ~/.chatgpt-box-mcp/jobs/job_00000000000000000000000000000001
echo 1 >format
echo 'command e931b6e4be2aeb7962eae35e175880eacfe6aa101618d2bb905dd2d7d675591f 5f0c1d2e3a4b5c6d7e8f90a1b2c3d4e5' >request
printf %s 'echo out; echo err >&2; exit 3' >script
echo '41 1200 0d1f6c1e-5a55-4a0b-9c1d-2f3e4a5b6c7d bx_2k7m9qrs 1798189200.000000' >pid
printf '%-63s\n' 'failed 3 1798189201.500000' >status
printf '\0out\n' >stdout.log
printf '\0err\n' >stderr.log

cd ../job_00000000000000000000000000000002
echo 1 >format
echo 'job b46651691c32de0894116fde536e485f09be7a386c136a900e04382f012e3f8a 6a1d2e3f4b5c6d7e8f90a1b2c3d4e5f6' >request
printf %s 'sleep 600' >script
echo '57 1900 0d1f6c1e-5a55-4a0b-9c1d-2f3e4a5b6c7d bx_2k7m9qrs 1798189207.000000' >pid
printf '%-63s\n' 'running - 1798189206.990000' >status
printf '\0' | tee stdout.log >stderr.log
