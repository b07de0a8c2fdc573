"""A private CA, and a server's certificate from it."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class PrivateCa:
    """`file` is for SSL_CERT_FILE. `server` answers for *.bot.test and 127.0.0.1."""

    def __init__(self, folder):
        self._key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        names = x509.SubjectAlternativeName([x509.DNSName("*.bot.test"), x509.IPAddress(ip_address("127.0.0.1"))])
        self.file, chain = folder / "ca.pem", folder / "server.pem"
        self.file.write_bytes(self._issue("CA", self._key, x509.BasicConstraints(True, None), signs_certificates))
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        chain.write_bytes(self._issue("server", key, names) + private)
        self.server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.server.load_cert_chain(chain)

    def _issue(self, name, key, *extensions):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={each}") for each in ("CA", name))
        now, day = datetime.now(UTC), timedelta(1)
        draft = (
            x509.CertificateBuilder(
                issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
            )
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False)
        )
        for extension in extensions:
            draft = draft.add_extension(extension, True)
        return draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)
