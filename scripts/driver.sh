# shellcheck shell=bash
# Sourced by the other scripts: gives a machine without a GPU a software Vulkan driver.

elbo_cache=${XDG_CACHE_HOME:-$HOME/.cache}/elbo

# ensure_adapter ELBO: installs a driver if that binary finds no adapter.
ensure_adapter() {
    if "$1" devices >/dev/null 2>&1; then
        return
    fi
    echo "No GPU found, so elbo will run on lavapipe, a software Vulkan driver." >&2
    if command -v micromamba >/dev/null; then
        use_conda_lavapipe
    else
        install_distribution_lavapipe
    fi
    "$1" devices >&2
}

# conda-forge's lavapipe needs no root, and is several times as fast as that of older distributions.
use_conda_lavapipe() {
    local prefix=$elbo_cache/lavapipe
    if [ ! -e "$prefix/loader/libvulkan.so.1" ]; then
        echo "Installing lavapipe from conda-forge into $prefix" >&2
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge mesa-lavapipe=26 libvulkan-loader >&2
        # The loader gets a folder of its own, so that conda's other libraries do not shadow the system's.
        mkdir -p "$prefix/loader"
        cp "$prefix/lib/libvulkan.so.1" "$prefix/loader/"
    fi
    local manifests=("$prefix"/share/vulkan/icd.d/lvp_icd.*.json)
    export VK_DRIVER_FILES=${manifests[0]}
    export LD_LIBRARY_PATH=$prefix/loader${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    echo "To use this driver in your own shell:" >&2
    printf '  export VK_DRIVER_FILES=%q LD_LIBRARY_PATH=%q\n' "$VK_DRIVER_FILES" "$LD_LIBRARY_PATH" >&2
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
        echo "Found none of micromamba, apt-get, dnf and pacman. Install lavapipe and the Vulkan loader by hand." >&2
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
