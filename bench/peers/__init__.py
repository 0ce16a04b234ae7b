"""Worktop beside nanobot, against one scripted model: python -m bench.peers"""
