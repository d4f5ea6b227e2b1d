package main

var bulkRows []row
