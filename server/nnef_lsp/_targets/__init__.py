"""What tract and the Khronos tools refuse or read differently."""
