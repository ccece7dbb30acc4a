"""Diarization as a service: WebSockets, phone calls, uploads and a live page. docs/server.md describes it."""
