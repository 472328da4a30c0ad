package catalog

var WriteJSONL = writeJSONL
