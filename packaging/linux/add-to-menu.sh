#!/bin/sh
# Puts the app in this folder on the user's menu, and opens .churnscope files with it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}

install -Dm644 "$here/_internal/desktop_app/resources/icons/churnscope.svg" \
    "$data/icons/hicolor/scalable/apps/churnscope.svg"
install -Dm644 "$here/churnscope-mime.xml" "$data/mime/packages/churnscope.xml"
mkdir -p "$data/applications"
{
    grep -v '^Exec=' "$here/churnscope.desktop"
    printf 'Exec="%s/churnscope-window" %%F\n' "$here"
} > "$data/applications/churnscope.desktop"
update-mime-database "$data/mime"
update-desktop-database "$data/applications"
