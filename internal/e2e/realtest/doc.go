// Package realtest tests Tenon's providers against real model servers, and the script
// examples/with-local-model against stand-ins for them.
//
// The tests of real servers run where TENON_TEST_OLLAMA and TENON_TEST_LLAMA_CPP hold the URLs of
// servers that the script started with SmolLM2-360M-Instruct and a window of 512 tokens.
// .ci/real-models does all of that.
package realtest
