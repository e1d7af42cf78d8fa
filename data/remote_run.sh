# What ssh and srun give to bash on another machine. src/remote/remote_run.cpp first sets
# gpuwhy_size, gpuwhy_start, gpuwhy_setup and gpuwhy_arguments.
#
# bash reads no further than the closing brace, so the executable can follow the script. Its file
# is unlinked before it is written. End of input means that the local gpuwhy has gone, and kills
# the job.
# shellcheck shell=bash disable=SC2154
{
  gpuwhy_mark="gpuwhy-node ${SLURMD_NODENAME:-.}"
  printf '\n%s start %s\n' "$gpuwhy_mark" "${SLURM_JOB_NUM_NODES:-1}"
  for gpuwhy_directory in "${TMPDIR:-/tmp}" /dev/shm /var/tmp "$HOME"; do
    gpuwhy_file=$(mktemp "$gpuwhy_directory/gpuwhy.XXXXXX" 2>/dev/null) || continue
    # shellcheck disable=SC2094 # It is written through 8, and run through 9.
    chmod 700 "$gpuwhy_file" && [ -x "$gpuwhy_file" ] && exec 8>>"$gpuwhy_file" 9<"$gpuwhy_file"
    command rm -f "$gpuwhy_file"
    [ -e /proc/self/fd/9 ] && break
  done
  head -c "$gpuwhy_size" >&8 || { echo "$gpuwhy_mark say no directory there can hold a program"; exit 1; }
  exec 8>&-
  set -m
  (
    # shellcheck disable=SC2164 # The other machine need not have this directory.
    cd "$gpuwhy_start" 2>/dev/null
    # Before bash 4.4, an empty array is an error if the user's profile has `set -u`.
    for gpuwhy_line in ${gpuwhy_setup[@]+"${gpuwhy_setup[@]}"}; do
      eval "$gpuwhy_line" || { echo "--setup failed with status $?"; exit 1; }
    done
    exec /proc/self/fd/9 "${gpuwhy_arguments[@]}"
  ) </dev/null 2>&1 | sed -u "s|^|$gpuwhy_mark say |" &
  gpuwhy_work=$(jobs -p %+)
  (cat; kill -KILL -- "-$gpuwhy_work") >/dev/null 2>&1 &
  wait "$gpuwhy_work"
  kill -- "-$!"
  exit 0
}
