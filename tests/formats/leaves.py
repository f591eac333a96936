from formats.containers import Rewritten


class Leaves:
    """Applies a function to the bitcode in a file that is raw or wrapped."""

    def __init__(self, function):
        self.function, self.count = function, 0

    def bitcode(self, data, member):
        self.count += 1
        return Rewritten(self.function(data), {})
