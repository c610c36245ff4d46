//! What `ovir bench` measures, and how it is saved, compared and shown.
