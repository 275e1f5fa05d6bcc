# shellcheck shell=bash
# Sourced by the other scripts: gives a machine without a GPU a software Vulkan driver.

elbo_cache=${XDG_CACHE_HOME:-$HOME/.cache}/elbo
# elbo itself looks here for a Vulkan loader, if the system has none.
lavapipe=$elbo_cache/lavapipe
lavapipe_version=26

# ensure_adapter ELBO: installs a driver if that binary finds none, or a faster one if it finds only an older one.
ensure_adapter() {
    local best
    best=$("$1" devices --json 2>/dev/null | head -n 1) || true
    if [ -n "$best" ] && { [ -n "${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-}" ] || is_fast "$best"; }; then
        return
    fi
    echo "No GPU found, so elbo will run on the CPU, through a software Vulkan driver." >&2
    if install_conda_lavapipe; then
        register_conda_lavapipe
    fi
    if ! "$1" devices >/dev/null 2>&1; then
        install_distribution_lavapipe
    fi
    "$1" devices >&2
}

# is_fast JSON: whether this adapter is a GPU, or a lavapipe as new as conda-forge's.
is_fast() {
    [[ $1 != *'"kind":"software"'* ]] || [[ $1 =~ Mesa\ ([0-9]+) && ${BASH_REMATCH[1]} -ge $lavapipe_version ]]
}

# conda-forge's lavapipe needs no root, and is several times as fast as that of older distributions.
install_conda_lavapipe() {
    local conda
    if [ -e "$lavapipe/loader/libvulkan.so.1" ]; then
        return
    fi
    conda=$(type -P micromamba mamba conda | head -n 1) || true
    if [ -z "$conda" ] || [ "$(uname -s)" != Linux ]; then
        echo "On Linux with micromamba, mamba or conda, this script would fetch the faster lavapipe $lavapipe_version." >&2
        return 1
    fi
    echo "Installing lavapipe $lavapipe_version from conda-forge into $lavapipe" >&2
    # The loader gets a folder of its own, so that conda's other libraries do not shadow the system's.
    "$conda" create --yes --quiet --prefix "$lavapipe" --override-channels --channel conda-forge \
        "mesa-lavapipe=$lavapipe_version" libvulkan-loader >&2 &&
        mkdir -p "$lavapipe/loader" &&
        cp "$lavapipe/lib/libvulkan.so.1" "$lavapipe/loader/"
}

# Lists it among the user's drivers, where every Vulkan loader looks.
register_conda_lavapipe() {
    local drivers=${XDG_DATA_HOME:-$HOME/.local/share}/vulkan/icd.d
    mkdir -p "$drivers"
    ln -sf "$(conda_lavapipe_manifest)" "$drivers/elbo-lavapipe.json"
    echo "elbo now finds it from any shell. To undo that, remove $drivers/elbo-lavapipe.json" >&2
}

# Makes it this shell's only driver.
use_conda_lavapipe() {
    install_conda_lavapipe || return
    VK_DRIVER_FILES=$(conda_lavapipe_manifest)
    export VK_DRIVER_FILES LD_LIBRARY_PATH=$lavapipe/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

conda_lavapipe_manifest() {
    local manifests=("$lavapipe"/share/vulkan/icd.d/lvp_icd.*.json)
    echo "${manifests[0]}"
}

install_distribution_lavapipe() {
    echo "Installing lavapipe with the system's package manager" >&2
    if command -v apt-get >/dev/null; then
        apt_install mesa-vulkan-drivers libvulkan1
    elif command -v dnf >/dev/null; then
        as_root dnf install --assumeyes mesa-vulkan-drivers vulkan-loader
    elif command -v pacman >/dev/null; then
        as_root pacman --sync --needed --noconfirm vulkan-swrast vulkan-icd-loader
    else
        echo "Found none of apt-get, dnf and pacman. Install lavapipe and the Vulkan loader by hand." >&2
        return 1
    fi
}

apt_install() {
    as_root apt-get update --quiet
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}
