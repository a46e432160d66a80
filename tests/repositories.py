"""Git repositories, for the tests that install nnef-lsp from one."""

import os
import subprocess

# If the tests are themselves run by a Git hook, these variables name the checkout.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
    return subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder, *options):
    git(folder, *options, "add", "--all")
    git(folder, *options, "commit", "--no-verify", "--no-gpg-sign", "--message=Snapshot")
