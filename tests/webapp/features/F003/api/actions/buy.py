import store


def handle(request):
    store.find(request["name"])["bought"] = request["bought"]
