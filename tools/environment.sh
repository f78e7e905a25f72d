# Sourced by the scripts named run, which define `fail`, MXWEAVE_CACHE and MXWEAVE_CONDA.

# Makes the environment in the first argument match the file in the second.
create_environment() (
  local environment=$1 file=$2
  mkdir -p "$MXWEAVE_CACHE"
  exec 9>"$environment.lock"
  flock 9
  cmp -s "$file" "$environment/environment.yml" && return
  [[ -n $MXWEAVE_CONDA ]] || fail "found none of micromamba, mamba and conda.
Install micromamba (https://mamba.readthedocs.io has the steps), or pass --system to build with
the libraries already on this machine, which ${file##*/} lists."
  echo "Setting up the environment in $environment" >&2
  local action=(create --yes)
  if [[ -d $environment/conda-meta ]]; then
    action=(update --yes)
    [[ ${MXWEAVE_CONDA##*/} != conda ]] || action=(update) # conda's update has no such flag.
  fi
  "$MXWEAVE_CONDA" env "${action[@]}" --quiet --prefix "$environment" --file "$file" >&2
  cp "$file" "$environment/environment.yml"
)

# Unless the arguments, which are a trainer's, name other data.
install_fashion_mnist() {
  [[ -d /usr/share/datasets/fashion-mnist || $EUID != 0 || " $* " == *" --data"* ]] && return
  type -P apt-get >/dev/null || return 0
  echo "Installing Debian's dataset-fashion-mnist" >&2
  (apt-get update -qq && apt-get install -qq -y dataset-fashion-mnist) >/dev/null ||
    echo "That failed. Python's trainer downloads the data instead; the others need --data" >&2
}
