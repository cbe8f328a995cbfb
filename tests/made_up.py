"""Secrets that open nothing. They are made as the tests run, so that no scanner finds one in this source."""

import random
import string


def noise(length, seed="", letters=string.ascii_letters + string.digits):
    return "".join(random.Random(f"{seed}{length}").choices(letters, k=length))


def token(seed=""):
    return "ghp_" + noise(36, seed)


def key(seed="", kind="RSA "):
    lines = [noise(64, f"{seed}{number}") for number in range(4)] + [noise(10, seed) + "=="]
    return "\n".join([f"-----BEGIN {kind}PRIVATE KEY-----", *lines, f"-----END {kind}PRIVATE KEY-----"])


TOKEN, KEY = token(), key()
