"""A dense surface from many placed photos: multi-view stereo and fusion."""
