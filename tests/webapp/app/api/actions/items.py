import store


def handle(request):
    return store.ITEMS
