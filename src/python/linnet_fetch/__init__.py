"""Downloads published models and imports them, for nnet-fetch and linnet.fetch.

It is apart from the package linnet, because nnet-fetch also comes with builds that lack that.
"""
