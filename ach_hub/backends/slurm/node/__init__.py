"""The program that a job runs on its node, around the learner's server.

It travels as one zip file, and runs on the node's own Python. So it must work on Python 3.9, with
the standard library alone. It has the rights of the job's account, which the learner may lack, and
therefore trusts nothing that it finds in a folder that they can write to.
"""
