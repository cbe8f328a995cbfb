import store


def handle(request):
    if not store.find(request["name"]):
        store.ITEMS.append({"name": request["name"], "bought": False})
