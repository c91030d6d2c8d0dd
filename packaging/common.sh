# shellcheck shell=bash
# Sourced by the scripts that build the packages of the languages, which run in the top folder.

# usage: copy_sources FOLDER PATHSPEC...
# Copies the working tree's files that git does not ignore.
copy_sources() {
    local folder=$1 file
    shift
    mkdir -p "$folder"
    git ls-files -z --cached --others --exclude-standard -- "$@" |
        while read -r -d '' file; do
            if [ -e "$file" ]; then printf '%s\0' "$file"; fi
        done | xargs -0 cp --parents --target-directory "$folder"
}

# usage: copy_core FOLDER
# Copies all that CMake needs to build the library, llhttp included.
copy_core() {
    copy_sources "$1" CMakeLists.txt LICENSE cmake libcore
    packaging/llhttp.sh "$1/vendor/llhttp"
}
