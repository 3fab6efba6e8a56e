"""What a user describes: layouts, parts, frames, conditions and studies."""
