"""From frames of speech to embeddings and voiceprints: GMMs, RC-MES, the speaker network and CAM++."""
