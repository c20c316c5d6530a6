"""Whether what one stage compiles or installs will load in the final one: its interpreter, libc and libraries."""
