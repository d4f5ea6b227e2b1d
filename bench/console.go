package main

var consoleRows []row
