package server

// CancelCalls makes the calls in flight, and all later ones, answer now with what they know. It shortens the end of
// RunHTTP, which otherwise gives them their whole budget. What they started in a box goes on.
func (s *Server) CancelCalls() { s.transport.CancelCalls() }
