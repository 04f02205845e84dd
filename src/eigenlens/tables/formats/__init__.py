"""Inputs other than text: workbooks, columnar files, data frames and arrays."""
