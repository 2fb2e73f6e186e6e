"""Executes PTX, and feeds what each warp did to the SMs.

text --reading--> Module --linking--> Program --assembling--> Assembly --running--> streams
"""
