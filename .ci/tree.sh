# Sourced by the scripts that need a build of their own.

# Copy the checkout to build/NAME and go there. Its own build/ is kept, and so are the files' times,
# so that a second run compiles only what changed.
enter_copy() {
    local copy=$PWD/build/$1
    mkdir -p "$copy"
    find "$copy" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
    tar -c --exclude='*.so' --exclude=__pycache__ \
        w2v tests examples docs bench setup.py pyproject.toml README.md LICENSE | tar -x -C "$copy"
    cd "$copy"
}

# Run setup.py with the tools that pyproject.toml asks for, whatever the environment has.
run_setup() {
    [ -d build/tools ] || python -m pip install --quiet --disable-pip-version-check \
        --root-user-action=ignore --no-compile --target build/tools "setuptools>=77" "Cython>=3.1"
    PYTHONPATH=build/tools python setup.py --quiet "$@"
}
