"""The items, which last as long as the server runs."""

ITEMS = [{"name": name, "bought": False} for name in ("Milk", "Bread", "Apples")]


def find(name):
    return next((item for item in ITEMS if item["name"] == name), None)
