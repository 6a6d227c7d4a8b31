"""What every part uses: errors, argument checks, exact numbers, files, tables and pages."""
