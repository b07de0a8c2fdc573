"""Rooms: chats on any platforms that are joined into one."""
