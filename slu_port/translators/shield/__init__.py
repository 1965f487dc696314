"""What must cross a translator unchanged: find it, hide it, translate, restore it and verify."""
