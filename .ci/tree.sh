# shellcheck shell=bash
# Sourced by the scripts that need a build of their own. They need Python 3.11 or later on the path.

checkout=$PWD

# Copy the checkout to NAME in the work folder, and go there. The copy's own build/ is kept, and so
# are the files' times, so that a second run reuses the environment and the generated C.
enter_copy() {
    local copy=${W2V_WORK:-$checkout/build}/$1
    mkdir -p "$copy/build"
    find "$copy" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
    git ls-files -z --cached --others --exclude-standard |
        tar -c --null --ignore-failed-read --files-from - | tar -x -C "$copy"
    cd "$copy" || exit
    unset PYTHONPATH PYTHONDONTWRITEBYTECODE
}

# Print a setting of pyproject.toml, with a line for each item: setting build-system requires
setting() {
    python - "$@" << 'END'
import sys, tomllib
with open("pyproject.toml", "rb") as file:
    value = tomllib.load(file)
for key in sys.argv[1:]:
    value = value[key]
print("\n".join(value) if isinstance(value, list) else value)
END
}

# Run setup.py with the tools that pyproject.toml asks for, whatever the environment has.
run_setup() {
    [ -d build/tools ] || python -m pip install --quiet --disable-pip-version-check \
        --root-user-action=ignore --no-compile --target build/tools \
        --requirement <(setting build-system requires)
    PYTHONPATH=build/tools python setup.py --quiet "$@"
}

# Install a Python from conda-forge in build/python. The arguments go to micromamba.
install_python() {
    [ -d build/python ] ||
        micromamba create --quiet --yes --prefix "$PWD/build/python" --channel conda-forge "$@"
}

# Install the libraries that the suite uses, except for those named in the first argument. Further
# arguments go to uv. Wheels are required of every library that publishes any.
install_libraries() {
    tr ' ' '\n' <<< "$1" > build/excluded.txt
    uv pip install --quiet --requirements pyproject.toml --extra test --excludes build/excluded.txt \
        --only-binary :all: --no-binary compress-fasttext,jieba,pyspark "${@:2}"
}
